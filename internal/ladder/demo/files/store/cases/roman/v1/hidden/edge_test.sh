set -e
if sh roman.sh 0 || sh roman.sh 4000; then exit 1; fi
