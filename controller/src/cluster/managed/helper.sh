#!/bin/bash
# Takes the place of application.sh, so that start.sh runs the state helper with the JobManager's options.
# shellcheck disable=SC2154 # start.sh sets arguments, and launch.sh sets program.

# shellcheck disable=SC2016 # The shell that runs it expands these.
with_flinks_class_path='
source "${0%/*}/config.sh"
exec "$JAVA_RUN" -XX:TieredStopAtLevel=1 -XX:MaxRAMPercentage=50 $FLINK_ENV_JAVA_OPTS $FLINK_ENV_JAVA_OPTS_JM \
    -classpath "$(constructFlinkClassPath):$INTERNAL_HADOOP_CLASSPATHS:/weir/launch/state-helper.jar" "$@"'

run_application() {
    exec bash -c "$with_flinks_class_path" "$FLINK_HOME/bin/flink" "${program[@]}" /dev/termination-log "${arguments[@]}"
}

# shellcheck source=/dev/null
source /weir/launch/launch.sh
