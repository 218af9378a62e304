// Java: the compiler, parallel streams, and buffers outside the Java heap.
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.Deflater;

public class Words {
    public static void main(String[] arguments) throws Exception {
        Path file = Path.of("text.txt");
        ByteBuffer text = ByteBuffer.allocateDirect(64 << 20), packed = ByteBuffer.allocateDirect(16 << 20);
        FileChannel.open(file).read(text);
        Deflater deflater = new Deflater(1);
        deflater.setInput(text.flip());
        deflater.finish();
        deflater.deflate(packed);
        long words = Files.lines(file).parallel().flatMap(line -> Arrays.stream(line.split(" "))).distinct().count();
        System.out.println(words + " " + packed.flip().hashCode());
    }
}
