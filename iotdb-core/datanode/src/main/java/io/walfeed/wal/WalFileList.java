package io.walfeed.wal;

import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The files of one listing, with their sorted version ids beside them for binary search. */
public final class WalFileList {
  static final WalFileList EMPTY = new WalFileList(List.of());

  private final WalFile[] files;
  private final long[] versions;

  public WalFileList(Collection<WalFile> unsorted) {
    files = unsorted.toArray(new WalFile[0]);
    Arrays.sort(files, Comparator.comparingLong(WalFile::version));
    versions = Arrays.stream(files).mapToLong(WalFile::version).toArray();
  }

  public @Nullable WalFile find(long version) {
    int index = Arrays.binarySearch(versions, version);
    return index >= 0 ? files[index] : null;
  }

  /** The first version listed after that one, or {@code otherwise}. */
  long versionAfter(long version, long otherwise) {
    int index = Arrays.binarySearch(versions, version);
    int next = index >= 0 ? index + 1 : -index - 1;
    return next < versions.length ? versions[next] : otherwise;
  }
}
