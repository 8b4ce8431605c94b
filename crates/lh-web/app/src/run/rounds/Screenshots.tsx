import { useEffect, useState } from "react";

import { getImage } from "../../api/client";
import type { Screenshot } from "../../api/generated";
import { useLocale } from "../../i18n";
import { Card } from "../../ui/Card";
import { Dialog } from "../../ui/Dialog";
import { Fetched } from "../../ui/Failure";
import { useFirst } from "../../ui/useFirst";
import { useRun } from "../context";

export function Screenshots({ round, screenshots }: { round: number; screenshots: Screenshot[] }) {
  const { t } = useLocale();
  const { path } = useRun();
  const [shown, more] = useFirst(screenshots, 12);
  return (
    <Card title={t.rounds.screenshots}>
      <div className="shots">
        {shown.map((shot) => (
          <Shot
            key={shot.name}
            shot={shot}
            path={path(`rounds/${round}/screenshots/${encodeURIComponent(shot.name)}`)}
          />
        ))}
      </div>
      {more}
    </Card>
  );
}

function Shot({ shot, path }: { shot: Screenshot; path: string }) {
  const { f, say } = useLocale();
  const { name, source: taken, role, at, sha256 } = shot;
  const caption = [say(taken), say(role), f.clock(at)].join(" · ");
  const image = useImage(path);
  const [enlarged, setEnlarged] = useState(false);
  return (
    <Fetched from={image}>
      {(source) => (
        <figure>
          <button type="button" className="shot" title={name} onClick={() => setEnlarged(true)}>
            <img src={source} alt={name} />
          </button>
          <figcaption className="muted small">{caption}</figcaption>
          {enlarged && (
            <Dialog wide title={caption} onClose={() => setEnlarged(false)}>
              <img className="shot-full" src={source} alt={name} />
              <code className="verbatim">SHA-256 {sha256}</code>
            </Dialog>
          )}
        </figure>
      )}
    </Fetched>
  );
}

/** An image's address, whose memory is given back when it leaves the page. */
function useImage(path: string) {
  const [image, setImage] = useState<{ data: string | undefined; error: unknown }>({
    data: undefined,
    error: null,
  });
  useEffect(() => {
    const loading = getImage(path);
    loading.then(
      (data) => setImage({ data, error: null }),
      (error: unknown) => setImage({ data: undefined, error }),
    );
    return () => {
      loading.then(
        (source) => URL.revokeObjectURL(source),
        () => undefined,
      );
    };
  }, [path]);
  return image;
}
