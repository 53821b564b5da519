import { type ReactNode, useState } from "react";

interface Props {
  title: string;
  startsOpen?: boolean;
  badge?: ReactNode;
  children: ReactNode;
}

export function Group({ title, startsOpen = false, badge, children }: Props) {
  const [isOpenAtFirst] = useState(startsOpen);
  return (
    <details className="group" open={isOpenAtFirst}>
      <summary>
        <span>{title}</span> {badge}
      </summary>
      <div className="stack tight">{children}</div>
    </details>
  );
}
