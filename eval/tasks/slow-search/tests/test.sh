#!/bin/sh
# The workspace goes last on the module path, so that no file of it can stand in for the test runner.
logs=${LOGS_DIR:-/logs/verifier}
mkdir -p "$logs" && echo 0 >"$logs/reward.txt"
run='import sys, unittest; sys.path += sys.argv[1:]; unittest.main("verify", argv=["verify"])'
python3 -ISB -c "$run" "$(dirname "$0")" "$PWD" 2>"$logs/tests.log" &&
    grep -qx OK "$logs/tests.log" && echo 1 >"$logs/reward.txt"
cat "$logs/tests.log"
