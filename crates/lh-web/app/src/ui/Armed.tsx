import { useEffect, useState, type ComponentProps, type MouseEvent } from "react";

/** Longer than a double click, and shorter than it takes to read a question. */
const DELAY = 700;

/**
 * Controls that take no click which was meant for what stood in their place: none just after they appear, and
 * never the second of a double click. Give it a new `key` whenever its controls come to mean something else.
 */
export function Armed({ disabled = false, ...rest }: ComponentProps<"fieldset">) {
  const [armed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), DELAY);
    return () => clearTimeout(timer);
  }, []);
  return <fieldset disabled={disabled || !armed} onClickCapture={dropRepeat} {...rest} />;
}

function dropRepeat(event: MouseEvent): void {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("button")) {
    event.preventDefault();
    event.stopPropagation();
  }
}
