#!/bin/sh
# Runs ssh. If it refuses a file that the config of -F includes, it gets copies that the user owns.
real=ssh

case " $* " in
*" -F"*) "$real" -G "$@" 2>&1 >/dev/null </dev/null | grep -q '^Bad owner or permissions' ;;
*) false ;;
esac || exec "$real" "$@"

copies=$(mktemp -d) || exit 255
trap 'rm -rf "$copies"' EXIT
trap 'exit 255' HUP INT TERM

# adopt FILE DEPTH: prints the path of a copy, whose absolute includes are copies too.
adopt() (
    copy=$(mktemp "$copies/XXXXXX") || exit
    while read -r keyword rest || [ -n "$keyword" ]; do
        case "$keyword $rest" in
        *[\"\'\\#]*) ;;
        [Ii][Nn][Cc][Ll][Uu][Dd][Ee]" /"*)
            list=
            for file in $rest; do
                # One that others may write is refused outside the sandbox too.
                if [ "$2" -lt 16 ] && [ -n "$(find -L "$file" -prune -type f ! -perm -020 ! -perm -002 2>/dev/null)" ]; then
                    file=$(adopt "$file" $(($2 + 1)))
                fi
                list="$list \"$file\""
            done
            rest=$list
            ;;
        esac
        printf '%s %s\n' "$keyword" "$rest"
    done <"$1" >"$copy"
    printf '%s' "$copy"
)

# Only the first -F is replaced, since a later one may belong to the remote command.
state=before
for word; do
    shift
    case $state$word in
    before-F) state=next ;;
    before-F*) word=-F$(adopt "${word#-F}" 0) state=after ;;
    next*) word=$(adopt "$word" 0) state=after ;;
    esac
    set -- "$@" "$word"
done
"$real" "$@"
