#!/usr/bin/env bash
# Builds the image of the Dockerfile as a tarball, with only Go and tar: image.sh NAME:TAG FILE
# GOARCH chooses the processor. docker load, ctr import, kind load image-archive and crane push all read the file.
set -euo pipefail
if [[ $# != 2 || ! $1 =~ ^[a-z0-9][a-z0-9._:/-]*:[A-Za-z0-9._-]+$ ]]; then
  echo "usage: $0 NAME:TAG FILE" >&2
  exit 2
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022

mkdir -p "$work"/root/{tmp,var/lib/cofactor,etc/cofactor/secret}
chmod 1777 "$work/root/tmp"
CGO_ENABLED=0 GOOS=linux go -C "$(dirname "$0")/.." build -trimpath -ldflags='-s -w' -o "$work/root/usr/bin/cofactor" ./cmd/cofactor
find "$work/root" -exec env TZ=UTC touch -t 200001010000 {} + # The same source gives the same digest.
layer=(-f "$work/layer.tar" -C "$work/root" --format=ustar --numeric-owner --no-recursion)
tar -c "${layer[@]}" --owner=0 --group=0 etc etc/cofactor tmp usr usr/bin usr/bin/cofactor var var/lib
tar -r "${layer[@]}" --owner=65532 --group=65532 etc/cofactor/secret var/lib/cofactor

digest=$( (sha256sum 2>/dev/null || shasum -a 256) <"$work/layer.tar" | cut -c1-64)
cat >"$work/config.json" <<END
{"os": "linux", "architecture": "$(go env GOARCH)",
 "config": {"User": "65532:65532", "Env": ["PATH=/usr/bin"], "Entrypoint": ["/usr/bin/cofactor"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$digest"]}}
END
echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$1\"], \"Layers\": [\"layer.tar\"]}]" >"$work/manifest.json"
tar -cf "$2" -C "$work" manifest.json config.json layer.tar
echo "Wrote $1 to $2."
