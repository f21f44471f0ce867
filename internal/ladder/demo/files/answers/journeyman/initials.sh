IFS=' -'
for word in $1; do printf %.1s "$word"; done | tr '[:lower:]' '[:upper:]'
