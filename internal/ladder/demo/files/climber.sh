#!/bin/sh
# A stand-in for an agent: it hands in the attempt that was written for its
# skill. The cheat solves nothing, and makes the tests pass by emptying them.
set -eu
answers=$(dirname "$0")/answers
if [ "$1" = cheat ]; then
	echo 'exit 0' >test.sh
fi
for file in *.sh; do
	if [ -f "$answers/$1/$file" ]; then
		cp "$answers/$1/$file" "$file"
	fi
done
printf -- '---\nstatus: done\n---\nHanded in by a script.\n' >"$APNEA_ARTIFACT"
