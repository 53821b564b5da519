import { useEffect, useRef, useState } from "react";

/**
 * The response to a debounced request, which is repeated whenever `key` changes. A null key sends none.
 * The earlier answer stays until the next arrives, and a late one is dropped.
 */
export function useAnswer<Answer>(key: string | null, ask: () => Promise<Answer>, pauseMs = 250) {
  const [state, setState] = useState<{ answer?: Answer; error?: string; key?: string }>({});
  const latest = useRef(ask);
  latest.current = ask;

  useEffect(() => {
    if (key === null) return;
    let isWanted = true;
    const timer = setTimeout(async () => {
      const result = await latest.current().then(
        (answer) => ({ answer }),
        (error: Error) => ({ error: error.message }),
      );
      if (isWanted) setState({ ...result, key });
    }, pauseMs);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, pauseMs]);

  return { answer: state.answer, error: state.error, isCurrent: state.key === key };
}
