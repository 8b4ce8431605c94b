import { CircleAlert, Unplug } from "lucide-react";
import type { ReactNode } from "react";

import { ApiError, hasStatus } from "../api/client";
import { useLocale, type Locale } from "../i18n";
import { Button } from "./Button";
import { Notice } from "./Notice";
import { Loading, Placeholder } from "./Placeholder";
import { Prose } from "./Prose";

function explain(error: unknown, { t, say }: Locale): { detail: string; hint?: string } {
  if (hasStatus(error, "unreachable")) return { detail: t.errors.unreachable };
  if (hasStatus(error, "not_exported")) return { detail: t.errors.notExported };
  if (!(error instanceof ApiError)) return { detail: String(error) };
  const { detail_zh, hint, hint_zh } = error.problem;
  return {
    detail: say({ en: error.message, zh: detail_zh ?? error.message }),
    hint: say({ en: hint ?? "", zh: hint_zh ?? "" }),
  };
}

/** The cause of a failure and its cure, if there was one. */
export function Failure({ error }: { error: unknown }) {
  const locale = useLocale();
  if (!error) return null;
  const { detail, hint } = explain(error, locale);
  return (
    <Notice tone={hasStatus(error, "not_exported") ? "idle" : "bad"} role="alert">
      <p className="verbatim">
        <Prose text={detail} />
      </p>
      {hint && (
        <p className="verbatim muted">
          <Prose text={hint} />
        </p>
      )}
    </Notice>
  );
}

/** Says that what is on the page has stopped being updated. */
export function Outdated({ error }: { error: unknown }) {
  const { t } = useLocale();
  if (!hasStatus(error, "unreachable")) return <Failure error={error} />;
  return (
    <Notice tone="warn" role="alert">
      {t.errors.reconnecting}
    </Notice>
  );
}

export function FailedPage({
  error,
  title,
  onRetry,
}: {
  error: unknown;
  title?: string;
  onRetry?: () => void;
}) {
  const { t } = useLocale();
  const { detail, hint } = explain(error, useLocale());
  return (
    <Placeholder
      icon={hasStatus(error, "unreachable") ? Unplug : CircleAlert}
      tone="bad"
      title={title ?? t.errors.title}
      text={detail}
    >
      {hint && (
        <p>
          <Prose text={hint} />
        </p>
      )}
      {onRetry && <Button onClick={onRetry}>{t.common.retry}</Button>}
    </Placeholder>
  );
}

interface Props<T> {
  from: { data: T | undefined; error: unknown };
  rows?: number;
  children: (data: T) => ReactNode;
}

/** Draws fetched data, and until there is some, that it is on its way or why it is not. */
export function Fetched<T>({ from, rows, children }: Props<T>) {
  if (from.data !== undefined) return children(from.data);
  return from.error ? <Failure error={from.error} /> : <Loading rows={rows} />;
}
