import { useCallback, useState } from "react";
import type { Definition } from "../types";

const MOST_STEPS = 200;
const SAME_STEP_MS = 1500;

/** Changes with the same `key` in quick succession, such as typing in one field, are undone as one. */
export type Edit = (change: (definition: Definition) => Definition, key?: string) => void;

interface History {
  past: Definition[];
  present: Definition;
  future: Definition[];
  last?: { key?: string; time: number };
}

export function useHistory(initial: () => Definition) {
  const [history, setHistory] = useState<History>(() => ({ past: [], present: initial(), future: [] }));

  const edit: Edit = useCallback((change, key) => {
    const time = Date.now();
    setHistory((old) => {
      const present = change(old.present);
      if (JSON.stringify(present) === JSON.stringify(old.present)) return old;
      const continues = key && old.last?.key === key && time - old.last.time < SAME_STEP_MS;
      const past = continues ? old.past : [...old.past, old.present].slice(-MOST_STEPS);
      return { past, present, future: [], last: { key, time } };
    });
  }, []);

  const undo = useCallback(() => {
    setHistory((old) => {
      const present = old.past.at(-1);
      return present ? { past: old.past.slice(0, -1), present, future: [old.present, ...old.future] } : old;
    });
  }, []);

  const redo = useCallback(() => {
    setHistory((old) => {
      const [present, ...future] = old.future;
      return present ? { past: [...old.past, old.present], present, future } : old;
    });
  }, []);

  return {
    definition: history.present,
    edit,
    undo,
    redo,
    canUndo: history.past.length > 0,
    canRedo: history.future.length > 0,
  };
}
