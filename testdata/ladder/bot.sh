# A scripted climber. Model N solves the cases up to level N. A file
# $HOME/models/MODEL, if there is one, runs first and may do anything else.
model=$1
level=$(cat level 2>/dev/null)
echo "$model $level${2:+ $2}" >>"$HOME/calls"
finish() { printf -- '---\nstatus: done\n---\nDone.\n' >"$APNEA_ARTIFACT"; }
solve() { echo "solved $level" >answer; }
await() { for _ in $(seq 600); do test -s "$1" && return; sleep 0.1; done; }
first_time() { mkdir "$HOME/once-$model" 2>/dev/null; }
if [ -f "$HOME/models/$model" ]; then
	. "$HOME/models/$model"
elif [ "$level" -le "$model" ]; then
	solve
fi
finish
