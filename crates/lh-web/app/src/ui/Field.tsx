import { useId, type ComponentProps, type KeyboardEvent, type ReactNode } from "react";

interface Props {
  label: string;
  hint?: string;
  /** Draws the control, which must take the given attributes. */
  children: (control: { id: string; "aria-describedby"?: string }) => ReactNode;
}

export function Field({ label, hint, children }: Props) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": hint && `${id}-hint` })}
      {hint && (
        <p id={`${id}-hint`} className="muted small">
          {hint}
        </p>
      )}
    </div>
  );
}

interface TextAreaProps extends Omit<ComponentProps<"textarea">, "onChange"> {
  label: string;
  hint?: string;
  code?: boolean;
  onChange: (text: string) => void;
}

export function TextArea({ label, hint, code = false, onChange, ...rest }: TextAreaProps) {
  return (
    <Field label={label} hint={hint}>
      {(control) => (
        <textarea
          {...control}
          className={code ? "input code" : "input"}
          rows={2}
          spellCheck={!code}
          onChange={(event) => onChange(event.target.value)}
          onKeyDown={submitOnModEnter}
          {...rest}
        />
      )}
    </Field>
  );
}

export function Checkbox(props: { label: string; checked: boolean; onChange: (checked: boolean) => void }) {
  return (
    <label className="choice">
      <input
        type="checkbox"
        checked={props.checked}
        onChange={(event) => props.onChange(event.target.checked)}
      />
      {props.label}
    </label>
  );
}

/** Lets Ctrl+Enter or ⌘+Enter submit from a text area, where Enter alone is a new line. */
function submitOnModEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.nativeEvent.isComposing) {
    event.preventDefault();
    event.currentTarget.form?.requestSubmit();
  }
}
