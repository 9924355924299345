package dev.weir.state;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Paths;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.flink.core.fs.EntropyInjector;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.Path;

/** Flink's file systems, with one difference: what cannot be read never passes for absent. */
final class Storage {
    static final String METADATA = "_metadata";

    private Storage() {}

    /** Where Flink puts metadata for this path: it leaves the marker of entropy injection out. */
    static Path path(String text) throws IOException {
        Path path = new Path(text);
        return EntropyInjector.removeEntropyMarkerIfPresent(path.getFileSystem(), path);
    }

    /** Null if there is no such file. */
    static FileStatus status(Path path) throws IOException {
        try {
            return path.getFileSystem().getFileStatus(path);
        } catch (FileNotFoundException absent) {
            confirmAbsence(path);
            return null;
        }
    }

    static FileStatus[] list(Path directory) throws IOException {
        try {
            FileStatus[] entries = directory.getFileSystem().listStatus(directory);
            if (entries != null) {
                return entries;
            }
            if (status(directory) != null) {
                throw new IOException(directory + " cannot be listed");
            }
        } catch (FileNotFoundException absent) {
            confirmAbsence(directory);
        }
        return new FileStatus[0];
    }

    /** The local file system says the same of a file that is absent and of one that is forbidden. */
    private static void confirmAbsence(Path path) throws IOException {
        if (path.getFileSystem().isDistributedFS()) {
            return;
        }
        Path parent = path.getParent();
        FileStatus above = parent == null ? null : status(parent);
        if (above != null && above.isDir()) {
            try {
                Files.readAttributes(Paths.get(path.getPath()), BasicFileAttributes.class);
            } catch (NoSuchFileException confirmed) {
                return;
            }
        }
    }

    /**
     * The metadata goes first, so that no checkpoint looks complete while its files are going. A
     * savepoint stays: it is there if the job has one directory for both.
     */
    static void remove(Path run) throws IOException {
        List<Path> doomed = new ArrayList<>();
        FileStatus[] entries = list(run);
        for (FileStatus entry : entries) {
            String name = entry.getPath().getName();
            if (name.startsWith("chk-")) {
                delete(new Path(entry.getPath(), METADATA));
            }
            if (!name.startsWith("savepoint-")) {
                doomed.add(entry.getPath());
            }
        }
        for (Path path : doomed.size() == entries.length ? Collections.singletonList(run) : doomed) {
            delete(path);
        }
    }

    static void delete(Path path) throws IOException {
        if (!path.getFileSystem().delete(path, true) && status(path) != null) {
            throw new IOException(path + " cannot be deleted");
        }
    }
}
