#!/usr/bin/env bash
# Lays out Flink as its official image does: flink-root.sh FLINK ROOT
set -euo pipefail
flink=$1 root=$2
umask 022

mkdir -p "$root/opt/flink/log" "$root/etc"
cp -r "$flink"/{bin,conf,lib,opt,plugins} "$root/opt/flink"
sed -i -E 's/^(( *|[a-z]+\.)(bind-host|bind-address|address)): localhost/\1: 0.0.0.0/; /^( *|taskmanager\.)host: localhost/d' \
    "$root"/opt/flink/conf/*conf*.yaml
chown -R 9999:9999 "$root/opt/flink"
echo 'flink:x:9999:9999::/opt/flink:/bin/bash' >"$root/etc/passwd"
install "$(dirname "$0")/flink-entrypoint.sh" "$root/docker-entrypoint.sh"
