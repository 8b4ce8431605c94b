import { useEffect, useLayoutEffect, useRef, useState } from "react";

import { storage } from "./storage";

/** The time, renewed every `period` milliseconds. */
export function useNow(period: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), period);
    return () => clearInterval(timer);
  }, [period]);
  return now;
}

/** `value`, once it has stayed the same for `delay` milliseconds. */
export function useSettled(value: string, delay: number): string {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delay);
    return () => clearTimeout(timer);
  }, [value, delay]);
  return settled;
}

/** The size of the element that gets the returned ref. */
export function useSize<T extends HTMLElement>() {
  const ref = useRef<T>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = () => setSize({ width: element.clientWidth, height: element.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return [ref, size] as const;
}

/** Text that the user is writing, kept across reloads until it is cleared. */
export function useDraft(key: string) {
  const [text, setText] = useState(() => storage.get(`draft.${key}`) ?? "");
  const change = (next: string) => {
    storage.set(`draft.${key}`, next);
    setText(next);
  };
  return [text, change] as const;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · lh-harness`;
  }, [title]);
}

/** Calls `action` when `key` is pressed outside a field or a dialog. */
export function useShortcut(key: string, action: () => void): void {
  useEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const typing =
        event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
      if (event.key !== key || typing || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    document.addEventListener("keydown", listen);
    return () => document.removeEventListener("keydown", listen);
  }, [key, action]);
}
