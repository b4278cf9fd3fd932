# shellcheck shell=bash
# Shared by the launchers in this folder. Source it, then:
#   use_engine kafka|flink       makes the build include that connector
#   build_if_needed              builds when a source is newer than the last build
#   classpath MODULE             prints a built module's run-time class path
#   launch MODULE CLASS [ARG]... builds if need be, then replaces the shell with that main class
# JAVA_HOME chooses the JDK, and JAVA_OPTS adds flags to the launched JVM.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
JAVA=${JAVA_HOME:+$JAVA_HOME/bin/}java
BUILD_STAMP=$ROOT/target/build.stamp
ENGINE=

die() {
  echo "error: $*" >&2
  exit 1
}

use_engine() {
  ENGINE=$1
  BUILD_STAMP=$ROOT/target/build-$ENGINE.stamp
}

require_tools() {
  command -v "$JAVA" >/dev/null || die "$JAVA not found: install JDK 17 or later, or set JAVA_HOME"
  command -v mvn >/dev/null || die "mvn not found: install Maven 3.8 or later"
}

build_is_current() {
  # The class paths are absolute, so a checkout that has moved needs a new build.
  [[ -f $BUILD_STAMP && $(<"$BUILD_STAMP") == "$ROOT" ]] || return 1
  local changed file jars jar
  changed=$(cd "$ROOT" && find pom.xml iotdb-core iotdb-client integration-test \
    \( -name target -o -path '*/src/test' \) -prune -o \
    \( -name pom.xml -o -path '*/src/*' \) -newer "$BUILD_STAMP" -print)
  [[ -z $changed ]] || return 1
  for file in "$ROOT"/integration-test/{.,host,"${ENGINE:-.}"}/target/classpath.txt; do
    [[ -f $file ]] || return 1
    IFS=: read -ra jars <<<"$(<"$file")"
    for jar in "${jars[@]}"; do
      [[ -e $jar ]] || return 1
    done
  done
}

build_if_needed() {
  build_is_current && return
  require_tools
  mkdir -p "$ROOT/target"
  (
    if command -v flock >/dev/null; then flock 9; fi
    build_is_current && exit
    echo "Building Walfeed..." >&2
    rm -f "$BUILD_STAMP"
    # Dated before the build, so that an edit made during it causes another.
    echo "$ROOT" >"$BUILD_STAMP.new"
    cd "$ROOT" || exit
    mvn -B -q ${ENGINE:+"-P$ENGINE"} -Dmaven.test.skip=true -DskipRelease package dependency:build-classpath \
      -DincludeScope=runtime -Dmdep.outputFile=target/classpath.txt </dev/null >&2 9>&- || exit
    mv "$BUILD_STAMP.new" "$BUILD_STAMP"
  ) 9>"$ROOT/target/build.lock" || die "the build failed"
}

classpath() {
  local target=$ROOT/$1/target artifact version own
  artifact=$(sed -n 's/^artifactId=//p' "$target/maven-archiver/pom.properties")
  version=$(sed -n 's/^version=//p' "$target/maven-archiver/pom.properties")
  own=$target/$artifact-$version.jar
  [[ -f $own ]] || own=$target/classes
  echo "$own:$(<"$target/classpath.txt")"
}

launch() {
  local module=$1
  shift
  build_if_needed
  # shellcheck disable=SC2086 # JAVA_OPTS is a list of flags
  exec "$JAVA" -Dfile.encoding=UTF-8 ${JAVA_OPTS:-} -cp "$(classpath "$module")" "$@"
}
