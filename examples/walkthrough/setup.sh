#!/bin/sh
# Makes the GitOps repository of docs/walkthrough.md in the working directory, which must be empty.
set -eu
examples=$(CDPATH='' cd "$(dirname "$0")/.." && pwd)
if [ -n "$(ls -A)" ]; then
  echo "setup.sh: run this in an empty folder" >&2
  exit 2
fi

git init --quiet --initial-branch=main
git config user.name Walkthrough
git config user.email walkthrough@example.com
git config commit.gpgSign false
git config tag.gpgSign false
# With this remote, the Application's repoURL means the checkout itself. Nothing is fetched from it.
git remote add origin https://git.example.com/platform/gitops.git

# release VERSION FOLDER: commits that chart of examples/mailroom with the version, and tags it.
release() {
  rm -rf charts
  mkdir charts
  cp -R "$examples/mailroom/$2" charts/mailroom
  sed "s/$2/$1/" "$examples/mailroom/$2/Chart.yaml" > charts/mailroom/Chart.yaml
  git add --all
  git commit --quiet --message "Release mailroom $1"
  git tag "$1"
}
release 1.0.0 1.0.0
release 1.0.1 1.0.0
release 2.0.0 2.0.0

mkdir apps
cp "$examples/walkthrough/application.yaml" apps/mailroom.yaml
git add --all
git commit --quiet --message "Deploy mailroom 1.0.0"
