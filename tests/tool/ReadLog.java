import java.io.File;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.HistogramLogReader;

/** Prints a log's count and percentiles, as HdrHistogram's own library reads them. */
public class ReadLog {
    public static void main(String[] paths) throws Exception {
        for (String path : paths) {
            HistogramLogReader reader = new HistogramLogReader(new File(path));
            Histogram all = new Histogram(3);
            for (Histogram one; (one = (Histogram) reader.nextIntervalHistogram()) != null;)
                all.add(one);
            System.out.printf("%d\t%d\t%d\t%d\t%d%n", all.getTotalCount(), all.getValueAtPercentile(50),
                all.getValueAtPercentile(99), all.getValueAtPercentile(99.9), all.getMaxValue());
        }
    }
}
