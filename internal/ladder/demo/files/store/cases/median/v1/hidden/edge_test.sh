set -e
if sh median.sh; then exit 1; fi
