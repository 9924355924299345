#!/bin/bash
# Does what a pod sees of the official image's entry point: it links the plugins that it is asked for, rewrites
# the configuration file, goes on if it cannot, and takes the same commands. It has no jemalloc, and expands no
# variable in a value.

store() {
    local old=$FLINK_HOME/conf/flink-conf.yaml setting
    if [[ ! -e $old ]]; then
        "$FLINK_HOME/bin/config-parser-utils.sh" "$FLINK_HOME"/{conf,bin,lib} "${@/#/-D}"
        return
    fi
    for setting; do
        sed -i "/^${setting%%=*}:/d" "$old" && echo "${setting/=/: }" >>"$old"
    done
}

IFS=';' read -ra plugins <<<"${ENABLE_BUILT_IN_PLUGINS:-}"
for jar in "${plugins[@]}"; do
    [[ -e $FLINK_HOME/opt/$jar ]] || { echo "There is no plugin $jar" && exit 1; }
    mkdir -p "$FLINK_HOME/plugins/${jar%.jar}"
    ln -sf "$FLINK_HOME/opt/$jar" "$FLINK_HOME/plugins/${jar%.jar}"
done

settings=(
    "jobmanager.rpc.address=${JOB_MANAGER_RPC_ADDRESS:-$(hostname -f)}"
    blob.server.port=6124
    query.server.port=6125
    ${TASK_MANAGER_NUMBER_OF_TASK_SLOTS:+"taskmanager.numberOfTaskSlots=$TASK_MANAGER_NUMBER_OF_TASK_SLOTS"}
)
# As there, a property loses all its white space, even inside its value.
while read -r line; do
    line=${line//[[:space:]]/}
    [[ -z $line ]] || settings+=("${line/:/=}")
done <<<"${FLINK_PROPERTIES:-}"
store "${settings[@]}"

case ${1:-} in
jobmanager | taskmanager | standalone-job) exec "$FLINK_HOME/bin/$1.sh" start-foreground "${@:2}" ;;
*) exec "$@" ;;
esac
