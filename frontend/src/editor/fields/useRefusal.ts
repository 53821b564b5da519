import { useEffect, useRef } from "react";

/** A ref for an input whose text may not have been taken. While it is refused, nothing is published or run. */
export function useRefusal(message: string) {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.setCustomValidity(message), [message]);
  return input;
}
