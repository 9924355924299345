#!/bin/bash
# The part of start.sh that enables Flink's built-in file systems.

# enable_plugins FOLDER SCHEME... The image may be read-only, so FOLDER takes the place of its plugins.
enable_plugins() {
    local folder=$1 own=${FLINK_PLUGINS_DIR:-$FLINK_HOME/plugins} scheme plugin rivals file
    shift
    rm -rf "$folder"
    mkdir -p "$folder"
    for file in "$own"/*; do
        [[ ! -d $file ]] || ln -s "$file" "$folder/"
    done
    for scheme; do
        case $scheme in
        # Only Hadoop's S3 plugin can also serve a file sink.
        s3) plugin=s3-fs-hadoop rivals=s3-fs ;;
        s3a) plugin=s3-fs-hadoop rivals='s3-fs-[hn]' ;;
        s3p) plugin=s3-fs-presto rivals=s3-fs-presto ;;
        abfs* | wasb*) plugin=azure-fs-hadoop rivals=azure-fs ;;
        *) plugin=$scheme-fs-hadoop rivals=$scheme-fs ;;
        esac
        if compgen -G "$folder/*/flink-$rivals*.jar" || compgen -G "$FLINK_HOME/lib/flink-$rivals*.jar"; then
            continue
        fi >/dev/null
        for file in "$FLINK_HOME/opt/flink-$plugin"-*.jar; do
            [[ -f $file ]] || continue
            mkdir -p "$folder/built-in-$plugin"
            ln -s "$file" "$folder/built-in-$plugin/"
        done
    done
    export FLINK_PLUGINS_DIR=$folder
}
