import { CircleAlert, Eye } from "lucide-react";

import type { Remark } from "../../api/generated";
import { useLocale } from "../../i18n";
import { LookIcon } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Disclosure } from "../../ui/Disclosure";
import { Prose } from "../../ui/Prose";
import { useFirst } from "../../ui/useFirst";
import { Command } from "../Command";

export function ReviewList({ remarks }: { remarks: Remark[] }) {
  const { t, say } = useLocale();
  const [shown, more] = useFirst(remarks, 20);
  return (
    <Card title={t.handover.review}>
      <ul className="plain stack tight">
        {shown.map(({ tone, label, text, quote, advice, commands }, index) => (
          <li key={index} className="remark">
            <LookIcon look={{ tone, icon: tone === "bad" ? CircleAlert : Eye }} />
            <div className="grow">
              <p className="verbatim">
                <strong>{t.common.leadIn(say(label))}</strong>
                <Prose text={say(text)} />
              </p>
              {quote && (
                <p className="verbatim muted">
                  <Prose text={quote} />
                </p>
              )}
              {commands.length > 0 && (
                <Disclosure
                  summary={<span className="muted small">{say(advice).replace(/[:：]$/, "")}</span>}
                >
                  {commands.map((command) => (
                    <Command key={command} text={command} />
                  ))}
                </Disclosure>
              )}
            </div>
          </li>
        ))}
      </ul>
      {more}
    </Card>
  );
}
