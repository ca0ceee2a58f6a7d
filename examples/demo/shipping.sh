# A service that is busy at every first try. Status 75 means "nothing happened, try again".
if [ "$TOOLPOOL_ATTEMPT" = 1 ]; then
	echo "the carrier is busy" >&2
	exit 75
fi
sleep 2.5 # long enough to go to the background
echo 3.95
