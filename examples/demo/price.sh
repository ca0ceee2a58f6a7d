# A slow catalogue, so that parallel calls and the cache make a difference.
sleep 0.5
case $1 in
tea) echo 4.50 ;;
cup) echo 7.25 ;;
*) echo "no such item; the shop sells tea and cup" >&2 && exit 1 ;;
esac
