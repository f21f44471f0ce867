n=$1
for pair in 1000:M 500:D 100:C 50:L 10:X 5:V 1:I; do
	while [ "$n" -ge "${pair%:*}" ]; do printf %s "${pair#*:}"; n=$((n - ${pair%:*})); done
done
echo
