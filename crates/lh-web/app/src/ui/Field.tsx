import { useId, type ComponentProps, type ElementType, type KeyboardEvent } from "react";

type Props<Tag extends "input" | "select" | "textarea"> = Omit<ComponentProps<Tag>, "onChange"> & {
  label: string;
  hint?: string;
  /** It holds a path or a command. */
  code?: boolean;
  onChange: (value: string) => void;
};

/** A control under its label. */
function field<Tag extends "input" | "select" | "textarea">(tag: Tag, usual: ComponentProps<Tag>) {
  return function Field({ label, hint, code = false, onChange, ...rest }: Props<Tag>) {
    const id = useId();
    const Control = tag as ElementType;
    return (
      <div className="field">
        <label htmlFor={id}>{label}</label>
        <Control
          id={id}
          aria-describedby={hint && `${id}-hint`}
          className={code ? "input code" : "input"}
          spellCheck={code ? false : undefined}
          onChange={(event: { target: { value: string } }) => onChange(event.target.value)}
          {...usual}
          {...rest}
        />
        {hint && (
          <p id={`${id}-hint`} className="muted small">
            {hint}
          </p>
        )}
      </div>
    );
  };
}

export const Input = field("input", {});
export const Select = field("select", {});
export const TextArea = field("textarea", { rows: 2, onKeyDown: submitOnModEnter });

/** The empty choice of a `Select`, which shows what holds without one. */
export function Unchosen({ label, children }: { label: string; children: string }) {
  return (
    <optgroup label={label}>
      <option value="">{children}</option>
    </optgroup>
  );
}

interface CheckboxProps {
  label: string;
  hint?: string;
  checked: boolean;
  onChange: (checked: boolean) => void;
}

export function Checkbox({ label, hint, checked, onChange }: CheckboxProps) {
  const id = useId();
  return (
    <>
      <label className="choice">
        <input
          type="checkbox"
          aria-describedby={hint && id}
          checked={checked}
          onChange={(event) => onChange(event.target.checked)}
        />
        {label}
      </label>
      {hint && (
        <p id={id} className="muted small">
          {hint}
        </p>
      )}
    </>
  );
}

/** Lets Ctrl+Enter or ⌘+Enter submit from a text area, where Enter alone is a new line. */
function submitOnModEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.nativeEvent.isComposing) {
    event.preventDefault();
    event.currentTarget.form?.requestSubmit();
  }
}
