import { useEffect, useRef } from "react";

/** A ref for an input that can hold invalid text. While it does, the editor neither publishes nor runs. */
export function useRefusal(message: string) {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.setCustomValidity(message), [message]);
  return input;
}
