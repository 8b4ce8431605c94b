import { useEffect, useState, type ComponentProps, type MouseEvent } from "react";

/** Longer than a double click, and shorter than it takes to read a question. */
const DELAY = 700;

/**
 * Controls that take no click which was meant for what stood in their place: none just after they appear, and
 * never the second of a double click. They count as new whenever their `meaning` changes.
 */
export function Armed({
  meaning = "",
  disabled = false,
  ...rest
}: ComponentProps<"fieldset"> & { meaning?: string }) {
  const [armedFor, setArmedFor] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setArmedFor(meaning), DELAY);
    return () => clearTimeout(timer);
  }, [meaning]);
  return <fieldset disabled={disabled || armedFor !== meaning} onClickCapture={dropRepeat} {...rest} />;
}

function dropRepeat(event: MouseEvent): void {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("button")) {
    event.preventDefault();
    event.stopPropagation();
  }
}
