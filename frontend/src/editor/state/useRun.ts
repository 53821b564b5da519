import { useEffect, useState } from "react";
import { get } from "../../api";
import type { Run } from "../types";

const POLL_MS = 300;
const RETRY_MS = 2000;

/** Polls a run until it ends. `failure` says why the last poll failed. */
export function useRun() {
  const [run, setRun] = useState<Run>();
  const [failure, setFailure] = useState<Error>();

  useEffect(() => {
    if (!run || run.finished_at) return setFailure(undefined);
    let isFollowed = true;
    async function poll(id: number) {
      const now = await get<Run>(`runs/${id}/`, {}).catch((error: Error) => error);
      if (!isFollowed) return;
      setFailure(now instanceof Error ? now : undefined);
      if (!(now instanceof Error)) setRun(now);
    }
    const timer = setTimeout(poll, failure || run.waiting ? RETRY_MS : POLL_MS, run.id);
    return () => {
      isFollowed = false;
      clearTimeout(timer);
    };
  }, [run, failure]);

  return { run, setRun, failure };
}
