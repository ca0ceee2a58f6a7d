#!/bin/sh
# Renders $1 frames, and stores a checkpoint after each.
start=${TOOLPOOL_CHECKPOINT:-0}
frame=$start
while [ "$frame" -lt "$1" ]; do
	sleep 0.2 # the work
	frame=$((frame + 1))
	echo "{\"message\": \"rendering\", \"done\": $frame, \"total\": $1, \"checkpoint\": $frame}" >>"$TOOLPOOL_REPORT"
	if [ "$TOOLPOOL_ATTEMPT" = 1 ] && [ "$frame" = 3 ]; then
		kill -KILL $$ # a crash, for the example's sake
	fi
done
echo "Rendered $1 frames. This try began after frame $start."
