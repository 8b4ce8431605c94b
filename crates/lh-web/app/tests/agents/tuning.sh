#!/bin/sh
# Every role of a run that lowers the number in `latency`. The executor of round N writes line N of the cue `values`.
# While the cue `busy` is there, the manager waits for it to go.
cat >/dev/null
case $LH_HARNESS_ROLE in
  manager)
    if [ -e "$CUES/busy" ]; then
      printf '{"next": "wait", "until": "test ! -e %s/busy # <b>CI</b>", "timeout": 600}\n' "$CUES"
    elif [ "$(cat latency)" -le 100 ]; then
      echo '{"next": "done"}'
    else
      echo '{"requirements": [{"id": "R1", "text": "It is still right"}], "next": "cli", "step": {"goal": "Try an idea", "requirements": ["R1"]}}'
    fi
    ;;
  *executor) sed -n "${LH_HARNESS_ROUND}p" "$CUES/values" >latency && echo 'Tried it.' ;;
  *auditor) echo '{"verdicts": [{"requirement": "R1", "status": "pass", "evidence": "Ran it."}], "integrity": "clean", "contract": "aligned"}' ;;
  *) echo 'It is faster.' ;;
esac
