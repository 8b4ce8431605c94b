import { useRun } from "./context";

/** A command for this run, which finds it from any folder. One click selects all of it. */
export function Command({ text }: { text: string }) {
  return <code className="command verbatim">{`${text.trimEnd()} ${useRun().run.place_flags}`}</code>;
}
