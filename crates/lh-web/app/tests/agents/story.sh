#!/bin/sh
# Acts out a run on the project in ledger/: a repair, a regression that is rolled back, a failed
# audit with an issue, a pass on judgement alone, and a question. It prints Claude Code's stream
# format, because the `command` backend reports neither tool calls nor cost.
#
# Where there is a screen, the first step is a GUI step.
# The executor of round N pauses inside a tool call while $CUES/hold-N is there.
# With the cue `files` it plays files.sh instead, with a tool call in each episode and a dollar for each executor.
if [ "$1" = --version ]; then echo '2.1.358 (Claude Code)'; exit; fi
prompt=$(cat)
case $* in *mistyped*)
  echo '{"type":"result","subtype":"success","is_error":true,"result":"There is an issue with the selected model."}'
  exit 1 ;;
esac
round=$LH_HARNESS_ROUND
calls=0
says() { printf '%s\n' "$prompt" | grep -q -- "$1"; }
json() { printf '%s\n' "$1" | sed 's/[\\"]/\\&/g; s/\t/ /g' | awk '{ printf "%s%s", (NR > 1 ? "\\n" : "\""), $0 } END { print "\"" }'; }

call() {
  calls=$((calls + 1))
  printf '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"%s","name":"%s","input":{"%s":%s}}]}}\n' "$calls" "$1" "$2" "$(json "$3")"
}
result() {
  printf '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"%s","content":%s,"is_error":%s}]}}\n' "$calls" "$(json "$1")" "${2:-false}"
}
shell() {
  call Bash command "$1"
  if output=$(sh -c "$1" 2>&1); then result "$output"; else result "$output" true; fi
}
finish() { # dollars, thousands of tokens, reply
  printf '{"type":"result","subtype":"success","result":%s,"total_cost_usd":%s,"usage":{"input_tokens":%s000,"output_tokens":%s0}}\n' "$(json "$3")" "$1" "$2" "$2"
}

if [ -e "$CUES/files" ]; then
  call Bash command "as $LH_HARNESS_ROLE"
  case $LH_HARNESS_ROLE in *executor) cost=1 ;; *) cost=0 ;; esac
  finish $cost 1 "$(printf '%s\n' "$prompt" | sh "${0%/*}/files.sh")"
  exit
fi

step() {
  route=cli
  if [ "$1" = R1 ] && ! says 'route is closed'; then route=gui; fi
  finish 0.04 9 "{\"summary\": \"$3\", \"requirements\": [$4], \"next\": \"$route\", \"step\": {\"goal\": \"$2\", \"requirements\": [\"$1\"], \"boundaries\": [\"The format of ledger.tsv\"]}}"
}

manager() {
  case $(printf '%s\n' "$prompt" | sed -n 's/^Rounds used: \([0-9]*\).*/\1/p') in
    0) step R1 'Write the header and the rows.' 'Everything else builds on the rows.' '
      {"id": "R1", "text": "The export has a header and one row for each entry", "check": "sh check.sh rows", "source": "Add a CSV export"},
      {"id": "R2", "text": "Commas and quotes in a payee are escaped", "check": "sh check.sh quoting", "depends_on": ["R1"]},
      {"id": "R3", "text": "--since leaves out earlier entries", "check": "sh check.sh since"},
      {"id": "R4", "text": "The README explains the export, with an example"},
      {"id": "R5", "text": "Each row names its currency", "check": "sh check.sh currency"}' ;;
    1) step R2 'Quote payees as RFC 4180 asks.' 'The rows are verified, so quoting is next.' ;;
    2) step R3 'Add the `--since` filter.' 'The filter is the last missing behaviour.' ;;
    3) step R3 'Add the `--since` filter, and leave the quoting alone.' 'The last attempt broke the quoting.' ;;
    4) step R4 'Describe the export in the README.' 'The behaviour is settled.' ;;
    5) step R4 'Add an example to the README.' 'The auditor missed an example.' ;;
    6)
      if says 'in answer to'; then
        step R5 'Add the currency column.' 'The user has named the currency.'
      else
        finish 0.04 9 '{"next": "ask", "question": "`ledger.tsv` does not say which currency its amounts are in. Which should the export name?", "choices": ["EUR", "GBP", "USD"]}'
      fi ;;
    *) finish 0.03 9 '{"summary": "Everything is verified.", "next": "done"}' ;;
  esac
}

write_export() { # the statements for each row, the header's and the row's last columns
  call Write file_path export.sh
  cat >export.sh <<SCRIPT
#!/bin/sh
# Prints the ledger as CSV.
echo 'date,payee,amount$2'
awk -F '\t' -v since="\$2" '{
$1
  print \$1 "," payee "," \$3$3
}' ledger.tsv
SCRIPT
  result 'Written.'
}

executor() {
  plain='  payee = $2'
  quoted="$plain"'
  if (gsub(/"/, "\"\"", payee) || payee ~ /,/) payee = "\"" payee "\""'
  filter='  if ($1 < since) next
'
  shell 'cat export.sh'
  call Bash command 'cat ledger.tsv'
  while [ -e "$CUES/hold-$round" ]; do sleep 0.1; done
  result "$(cat ledger.tsv)"
  case $round in
    1) write_export "$plain" ;;
    2) if grep -q 'payee ~' export.sh; then write_export "$quoted"; else write_export "$plain"'
  if (payee ~ /,/) payee = "\"" payee "\""'; fi ;;
    3) write_export "$filter$plain" ;;
    4) write_export "$filter$quoted" ;;
    5) shell 'printf "\n## Export\n\nexport.sh prints the ledger as CSV.\n" >>README.md' ;;
    6) shell 'printf "\n    sh export.sh --since 2024-03-01 >march.csv\n" >>README.md' ;;
    7) write_export "$filter$quoted" ',currency' ' ",EUR"' ;;
  esac
  shell 'sh export.sh'
  finish "0.$((23 + round * 17 % 31))" 48 'The step is done, and I ran the export to see its output.'
}

auditor() {
  shell 'sh export.sh'
  verdicts='' issues=''
  for id in $(printf '%s\n' "$prompt" | sed -n '/^# Judge these/,/^# [A-IK-Z]/s/^- \(R[0-9]\) .*/\1/p'); do
    status=pass evidence='Ran export.sh, and compared its rows with the three entries of ledger.tsv.'
    if [ "$id" = R4 ] && grep -q march README.md; then
      evidence='The README has an Export section, and its example runs.'
      issues='{"id": "I1", "title": "The README has no example", "evidence": "It has one now.", "status": "closed"}'
    elif [ "$id" = R4 ]; then
      status=fail evidence='The Export section is one sentence, with no example.'
      issues='{"id": "I1", "title": "The README has no example", "evidence": "No command is shown.", "status": "open"}'
    fi
    verdicts="$verdicts,{\"requirement\": \"$id\", \"status\": \"$status\", \"evidence\": \"$evidence\"}"
  done
  finish 0.11 21 "{\"summary\": \"Compared the work and the contract with the goal.\", \"verdicts\": [${verdicts#,}], \"issues\": [$issues], \"integrity\": \"clean\", \"contract\": \"aligned\"}"
}

case $LH_HARNESS_ROLE in
  manager) manager ;;
  *executor) executor ;;
  *auditor) auditor ;;
  *) finish 0.02 4 'The ledger now exports to CSV: run `sh export.sh`.

- Payees with commas or quotes are **escaped**.
- `--since DATE` leaves out earlier entries.
- Each row names its currency, EUR.' ;;
esac
