# The runners' command. It keeps what it read in a file, whose name is its result.
run="$POSTROOM_MESSAGE_ID.$1.$POSTROOM_ATTEMPT.$$"
cat > ".$run" && mv ".$run" "$run"
sleep 0.3
while grep -q wait-at-the-gate "$run" && [ -e gate ]; do sleep 0.1; done
grep -q '^must-fail [0-9]' "$run" && exit 1
echo "$run"
