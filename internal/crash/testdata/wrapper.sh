#!/bin/sh
# Stands in for git, jj and gh, and kills its parent, apnea, $WHEN the call that
# $WHICH names: a number, or a word among the arguments.
PATH=$REAL_PATH
program=${0##*/}
case $WHICH in
*[!0-9]*)
	case " $* " in *" $WHICH "*) n=$WHICH ;; *) n= ;; esac
	;;
*)
	# Calls may run at once, so each claims its number by making a file.
	set -C
	n=1
	until { true > "$CALLS/$n"; } 2> /dev/null; do
		[ -d "$CALLS" ] || break
		n=$((n + 1))
	done
	set +C
	;;
esac
[ "$n" = "$WHICH" ] || exec "$program" "$@"
case $WHEN in
before)
	kill -KILL $PPID
	;;
during)
	# The call outlives apnea, and starts late enough to meet the recovery.
	kill -KILL $PPID
	sleep 0.03
	exec "$program" "$@"
	;;
after)
	"$program" "$@"
	kill -KILL $PPID
	;;
esac
