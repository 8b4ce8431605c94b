import { useEffect, useState } from "react";

import { request } from "../../api/client";
import { useLocale } from "../../i18n";
import { Card } from "../../ui/Card";
import { Dialog } from "../../ui/Dialog";
import { useRun } from "../context";

const PERIOD = 1000;

/** The run's virtual screen, for as long as it is there. That may be longer than the run. */
export function LiveScreen() {
  const { t } = useLocale();
  const { path, working } = useRun();
  const frame = useFrames(path("screen"), working);
  const [enlarged, setEnlarged] = useState(false);
  if (!frame) return null;
  return (
    <Card title={t.screen.title} aside={<span className="label">{t.screen.viewOnly}</span>}>
      <button type="button" className="shot screen" onClick={() => setEnlarged(true)}>
        <img src={frame} alt={t.screen.picture} />
      </button>
      {enlarged && (
        <Dialog wide title={t.screen.title} onClose={() => setEnlarged(false)}>
          <img className="shot-full" src={frame} alt={t.screen.picture} />
        </Dialog>
      )}
    </Card>
  );
}

/** The address of the latest picture. One is asked for at a time, and none while the page is hidden. */
function useFrames(path: string, working: boolean): string | null {
  const [frame, setFrame] = useState<string | null>(null);
  useEffect(() => {
    const leaving = new AbortController();
    let timer: number | undefined;
    const look = async () => {
      if (!document.hidden) {
        const picture = await request(path, { signal: leaving.signal })
          .then((response) => response.blob())
          .catch(() => null);
        if (leaving.signal.aborted) return;
        setFrame(picture?.size ? URL.createObjectURL(picture) : null);
        // Only a process can bring a screen back.
        if (picture?.size === 0 && !working) return;
      }
      timer = window.setTimeout(() => void look(), PERIOD);
    };
    void look();
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [path, working]);
  useEffect(() => (frame ? () => URL.revokeObjectURL(frame) : undefined), [frame]);
  return frame;
}
