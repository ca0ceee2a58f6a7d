# Stands in for a service elsewhere: it takes the job, answers at once, and calls back when it is done.
scene=$1 notify=$2
(sleep 1; curl -fsS --retry 5 --retry-connrefused --data-raw "$scene.png is ready" "$notify") >/dev/null 2>&1 &
echo "job $! is queued"
