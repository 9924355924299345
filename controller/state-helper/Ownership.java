package dev.weir.state;

import static dev.weir.state.StateHelper.JSON;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem.WriteMode;
import org.apache.flink.core.fs.Path;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;

/**
 * Records which Kubernetes cluster runs a job, as an empty file in each of the job's owner folders.
 *
 * <p>The file is called {@code <cluster>.<restore>}, after the cluster's id and the fingerprint of
 * the job's restore block. Object stores cannot create a file only if it is absent, so a claimant
 * writes {@code <cluster>.pending} and lists the folder again. Of two that race, at least one sees
 * the other and withdraws.
 */
final class Ownership {
    private final List<Path> folders = new ArrayList<>();
    private final String claimant;
    private final JsonNode request;

    Ownership(JsonNode request) throws IOException {
        this.request = request;
        this.claimant = request.get("claimant").asText();
        if (request.hasNonNull("folder")) {
            folders.add(Storage.path(request.get("folder").asText()));
        }
        if (request.hasNonNull("localFolder")) {
            folders.add(Path.fromLocalFile(new File(request.get("localFolder").asText())));
        }
    }

    /** Null if the job is now the claimant's, and otherwise its owner. */
    JsonNode claim() throws IOException {
        String name = claimant + "." + request.get("restore").asText();
        List<Path> files = list();
        List<Path> others = ofOthers(files);
        JsonNode owner = request.path("replaces");
        String replaced = owner.path("cluster").asText() + "." + owner.path("restore").asText();
        if (!others.isEmpty() && others.get(0).getName().equals(replaced)) {
            for (Path file : others) {
                Storage.delete(file);
            }
        } else if (!others.isEmpty()) {
            Path file = others.get(0);
            return JSON.createObjectNode()
                    .put("cluster", clusterOf(file))
                    .put("restore", file.getName().substring(clusterOf(file).length() + 1));
        }
        if (files.size() == folders.size() && files.stream().allMatch(it -> it.getName().equals(name))) {
            return JSON.nullNode();
        }

        write(claimant + ".pending");
        files = list();
        boolean isContested = !ofOthers(files).isEmpty();
        if (!isContested) {
            write(name);
        }
        for (Path file : files) {
            boolean isObsolete =
                    isContested ? file.getName().endsWith(".pending") : !file.getName().equals(name);
            if (clusterOf(file).equals(claimant) && isObsolete) {
                Storage.delete(file);
            }
        }
        if (isContested) {
            throw new IOException("Another Kubernetes cluster is claiming the job at this moment");
        }
        return JSON.nullNode();
    }

    void release() throws IOException {
        for (Path file : list()) {
            if (clusterOf(file).equals(claimant)) {
                Storage.delete(file);
            }
        }
    }

    private List<Path> list() throws IOException {
        List<Path> files = new ArrayList<>();
        for (Path folder : folders) {
            for (FileStatus entry : Storage.list(folder)) {
                // Some file systems keep hidden files of their own.
                if (entry.getPath().getName().indexOf('.') > 0) {
                    files.add(entry.getPath());
                }
            }
        }
        return files;
    }

    private List<Path> ofOthers(List<Path> files) {
        List<Path> others = new ArrayList<>(files);
        others.removeIf(file -> clusterOf(file).equals(claimant));
        return others;
    }

    private static String clusterOf(Path file) {
        return file.getName().substring(0, file.getName().indexOf('.'));
    }

    private void write(String name) throws IOException {
        for (Path folder : folders) {
            try (OutputStream file =
                    folder.getFileSystem().create(new Path(folder, name), WriteMode.OVERWRITE)) {
                file.flush();
            }
        }
    }
}
