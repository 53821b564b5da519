import { useEffect, useState } from "react";
import { get } from "../../api";
import type { Run } from "../types";

const POLL_MS = 300;

/** A run that is followed until it ends. */
export function useRun() {
  const [run, setRun] = useState<Run>();

  useEffect(() => {
    if (!run || run.finished_at) return;
    let isFollowed = true;
    const timer = setTimeout(async () => {
      const now = await get<Run>(`runs/${run.id}/`, {}).catch(() => ({ ...run }));
      if (isFollowed) setRun(now);
    }, POLL_MS);
    return () => {
      isFollowed = false;
      clearTimeout(timer);
    };
  }, [run]);

  return [run, setRun] as const;
}
