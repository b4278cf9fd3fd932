package io.walfeed.wal;

/**
 * Uncompressed bytes of a WAL file: one large segment, or several adjacent small ones.
 *
 * @param offset of its first byte, in the file's uncompressed bytes
 * @param nextPhysical where the following segment starts in the file
 */
record DecodedSegment(byte[] bytes, int length, long offset, long nextPhysical) {
  long end() {
    return offset + length;
  }

  boolean covers(long wanted) {
    return wanted >= offset && wanted < end();
  }
}
