#!/bin/sh
# Every role of a run whose goal is to "write NAME.txt", once or several times. Each file is one
# requirement and one round. A goal that says "ask me" gets a question first, and one that says
# "Guess if you must" a question with an assumption.
#
# With `--quick` or a plan, the goal or the one item is "Create NAME.txt now", and its id is R1.
#
# Cues, which are files in $CUES:
#   hold-N   the executor of round N does not finish while it is there; hold-plan holds the manager
#   hold-NAME  the same for the executor of that file
#   content  what the executor writes      name   a further file for it to write
#   reply    the final reply
#   queue    the manager plans a step for every file at once
prompt=$(cat)
says() { printf '%s\n' "$prompt" | grep -q -- "$1"; }
wanted=$(printf '%s\n' "$prompt" | grep -o '[Ww]rite [a-z]*\.txt' | sed 's/.* //; s/\.txt//' | awk '!seen[$0]++')

manager() {
  while [ -e "$CUES/hold-plan" ]; do sleep 0.1; done
  if says 'Guess if you must' && ! says 'Assumed: ' && ! says 'Say hello'; then
    echo '{"next": "ask", "question": "Which greeting?", "assumption": "Say <b>ahoy</b>."}'
    return
  fi
  if says 'ask me' && ! says 'in answer to'; then
    echo '{"next": "ask", "question": "Which **greeting** should it hold?", "choices": ["Hello", "Ahoy"]}'
    return
  fi
  requirements='' steps=''
  for name in $wanted; do
    requirements="$requirements,{\"id\": \"$name\", \"text\": \"$name.txt exists\", \"check\": \"cat $name.txt\"}"
    if ! says "^- $name \[verified" && { [ -z "$steps" ] || [ -e "$CUES/queue" ]; }; then
      steps="$steps,{\"goal\": \"Create $name.txt now\", \"requirements\": [\"$name\"]}"
    fi
  done
  if [ -z "$steps" ]; then
    echo '{"next": "done"}'
  else
    printf '{"requirements": [%s], "next": "cli", "steps": [%s]}\n' "${requirements#,}" "${steps#,}"
  fi
}

executor() {
  while [ -e "$CUES/hold-$LH_HARNESS_ROUND" ]; do sleep 0.1; done
  name=$(printf '%s\n' "$prompt" | grep -o 'Create [a-z]*\.txt now' | sed 's/Create //; s/ now//; q')
  while [ -e "$CUES/hold-$name" ]; do sleep 0.1; done
  cat "$CUES/content" >"$name" 2>/dev/null || echo "This is $name." >"$name"
  if [ -e "$CUES/name" ]; then echo 'A further file.' >"$(cat "$CUES/name")"; fi
  echo "Made $name."
}

auditor() {
  verdicts=''
  for name in $wanted; do
    if [ -e "$name.txt" ]; then
      verdicts="$verdicts,{\"requirement\": \"$name\", \"status\": \"pass\", \"evidence\": \"Read $name.txt.\"}"
    fi
  done
  if [ -z "$wanted" ]; then
    verdicts='{"requirement": "R1", "status": "pass", "evidence": "Read the file."}'
  fi
  printf '{"summary": "Looked.", "verdicts": [%s], "integrity": "clean", "contract": "aligned"}\n' "${verdicts#,}"
}

case $LH_HARNESS_ROLE in
  manager) manager ;;
  *executor) executor ;;
  *auditor) auditor ;;
  *) cat "$CUES/reply" 2>/dev/null || echo 'The files are **written**.' ;;
esac
