import { useLocale } from "../i18n";
import { Notice } from "./Notice";
import { Prose } from "./Prose";

/** What the command would print as warnings, in its own words. */
export function Warnings({ warnings }: { warnings: string[] }) {
  const { t } = useLocale();
  if (warnings.length === 0) return null;
  return (
    <Notice tone="warn">
      <ul className="warnings" aria-label={t.common.warnings} tabIndex={0}>
        {warnings.map((warning, index) => (
          <li key={index} className="verbatim">
            <Prose text={warning} />
          </li>
        ))}
      </ul>
    </Notice>
  );
}
