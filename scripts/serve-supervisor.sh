#!/bin/sh
# Keeps `quorum serve` running on the newest code of the checkout that it serves.
#
#     scripts/serve-supervisor.sh CHECKOUT [OPTIONS OF SERVE]...
#     scripts/serve-supervisor.sh --repo-dir CHECKOUT [OPTIONS OF SERVE]...
#
# QUORUM_COMMAND names the program, by default `quorum`. QUORUM_UPDATE is run in the checkout before
# each restart; by default it fast-forwards a clean checkout to its upstream, if it has one.
set -u

MAX_RESTARTS_AN_HOUR=4
RESTART_ME=75

checkout=
case ${1:--} in
  -*) ;;
  *) checkout=$1; shift ;;
esac
# As in `serve` itself, the last one named counts.
last=
for word; do
  case $last in --repo-dir | --cwd) checkout=$word ;; esac
  case $word in --repo-dir=* | --cwd=*) checkout=${word#*=} ;; esac
  last=$word
done
[ -d "$checkout" ] || { echo "usage: $0 [--repo-dir] CHECKOUT [OPTIONS OF SERVE]..." >&2; exit 2; }

update() (
  cd "$checkout" || exit
  if [ -n "${QUORUM_UPDATE:-}" ]; then
    sh -c "$QUORUM_UPDATE"
  elif git rev-parse --verify --quiet '@{upstream}' >/dev/null 2>&1; then
    [ -z "$(git status --porcelain)" ] && git pull --quiet --ff-only --no-rebase --no-autostash
  fi
)

# A shell acts on a signal only between commands, so anything long runs in the background.
child=
trap '[ -z "$child" ] || kill "$child" 2>/dev/null; wait; exit 0' INT TERM HUP
run() {
  "$@" &
  child=$!
  wait "$child"
}

restarts=
while :; do
  run "${QUORUM_COMMAND:-quorum}" serve --repo-dir "$checkout" --self-update-drain "$@"
  status=$?
  [ "$status" = "$RESTART_ME" ] || exit "$status"

  if [ "$(echo "$restarts" | wc -w)" -ge "$MAX_RESTARTS_AN_HOUR" ]; then
    pause=$((${restarts%% *} + 3600 - $(date +%s)))
    restarts=${restarts#* }
    if [ "$pause" -gt 0 ]; then
      echo "Restarted $MAX_RESTARTS_AN_HOUR times within an hour. Waiting $pause s." >&2
      run sleep "$pause"
    fi
  fi
  restarts="$restarts$(date +%s) "
  update || echo "The update failed, so the present code is started again." >&2
done
