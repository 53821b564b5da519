import type { ReactNode } from "react";
import { RequestError } from "../api";

interface Props {
  error: Error;
  /** What failed, where the error does not say. */
  lead?: string;
  /** Called before the link to the login is followed. */
  onLeave?: () => void;
  children?: ReactNode;
}

/** An error message, with the link or button that resolves it. */
export function Failure({ error, lead, onLeave, children }: Props) {
  const { loginUrl, status } = error instanceof RequestError ? error : new RequestError("");
  return (
    <p className="problem error" role="alert">
      {lead} {error.message}{" "}
      {loginUrl && (
        <>
          <a href={loginUrl} onClick={onLeave}>
            Log in again
          </a>
          , and you return here with all your changes.{" "}
        </>
      )}
      {children}{" "}
      {status === 409 && (
        <button type="button" onClick={() => location.reload()}>
          Reload
        </button>
      )}
    </p>
  );
}
