import type { Episode, EpisodeDetail } from "../../api/generated";
import { useGet } from "../../api/hooks";
import { useLocale } from "../../i18n";
import { Disclosure } from "../../ui/Disclosure";
import { Fetched } from "../../ui/Failure";
import { Markdown } from "../../ui/Markdown";
import { Output } from "../../ui/Output";
import { useRun } from "../context";
import { Activities } from "./Activities";

/** An episode that is no longer running: what it was told, did and answered. */
export function EpisodeView({ episode: { id, is_claim: isClaim, is_reply: isReply } }: { episode: Episode }) {
  const { t } = useLocale();
  const detail = useGet<EpisodeDetail>(useRun().path(`episodes/${id}`));
  return (
    <Fetched from={detail}>
      {({ prompt, activities, reply }) => {
        // Backends report the reply as an activity too.
        const done = activities.filter(
          (activity) => activity.type !== "text" || activity.text.trim() !== reply?.trim(),
        );
        return (
          <>
            <div>
              <Disclosure summary={t.activity.prompt}>
                <Output text={prompt} />
              </Disclosure>
              <Activities items={done} />
            </div>
            {reply && (
              <div className="evidence">
                <p className="label">{isClaim ? t.activity.claim : t.activity.reply}</p>
                {isClaim || isReply ? <Markdown text={reply} /> : <Output text={reply} />}
              </div>
            )}
          </>
        );
      }}
    </Fetched>
  );
}
