#!/bin/sh
# Runs the gpg that git would, with this folder as its home, unless the caller has chosen another.
[ "$HOME:${GNUPGHOME-}" != "$LH_HARNESS_GNUPG" ] || export GNUPGHOME="${0%/*}"
program=$(git config --get-regexp '^gpg\.(openpgp\.)?program$' | cut -d ' ' -f 2- | grep -vxF "$0" | tail -n 1)
exec "${program:-gpg}" "$@"
