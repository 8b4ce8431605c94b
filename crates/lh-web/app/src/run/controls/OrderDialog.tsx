import type { ComponentProps } from "react";

import { useAction } from "../../api/hooks";
import { useLocale } from "../../i18n";
import { links, navigate } from "../../shell/route";
import { Armed } from "../../ui/Armed";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Failure } from "../../ui/Failure";
import { Form } from "../../ui/Form";
import { useRun } from "../context";

interface Props
  extends ComponentProps<typeof Dialog>, Pick<ComponentProps<typeof Button>, "kind" | "disabled"> {
  /** The words of the button that sends `body` to `route`. */
  submit: string;
  route: string;
  body: object;
  onFailure?: (error: unknown) => unknown;
}

/** A form for one order to the run. It closes once that is accepted, and goes to the new run if there is one. */
export function OrderDialog({
  submit,
  route,
  body,
  kind = "primary",
  disabled,
  onFailure,
  children,
  ...dialog
}: Props) {
  const { t } = useLocale();
  const { run, path } = useRun();
  const { busy, error, send } = useAction(onFailure);
  const order = async () => {
    const accepted = await send(path(route), body);
    if (accepted?.run.id === run.id) dialog.onClose();
    else if (accepted) navigate(links.run(accepted.run.id));
  };
  return (
    <Dialog {...dialog}>
      <Form onSubmit={order}>
        {children}
        <Failure error={error} />
        <Armed className="actions">
          <Button onClick={dialog.onClose}>{t.common.cancel}</Button>
          <Button type="submit" kind={kind} busy={busy} disabled={disabled}>
            {submit}
          </Button>
        </Armed>
      </Form>
    </Dialog>
  );
}
