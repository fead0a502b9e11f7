import sys

from notifications.channels.providers.push_relay.command import main

main(sys.argv[1:])
