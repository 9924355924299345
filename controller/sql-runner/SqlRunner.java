package dev.weir.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.StatementSet;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Runs a FlinkJob's SQL script as one Flink job. It uses only Flink's public API.
 *
 * <p>The controller has split the script, and passes three arguments for each statement: its role
 * (Define, Insert or Job), its line and its text.
 */
public final class SqlRunner {
    private static final Pattern SECRET = Pattern.compile("\\$\\{secret:([^}]*)}");
    private static final Pattern LITERAL_VALUE = Pattern.compile("=\\s*(?:'[^']*+')++");
    private static final int LONGEST_QUOTE = 100;

    private final TableEnvironment tables =
            TableEnvironment.create(EnvironmentSettings.newInstance().build());

    private SqlRunner() {}

    public static void main(String[] args) {
        List<Statement> statements = new ArrayList<>();
        for (int i = 0; i + 2 < args.length; i += 3) {
            statements.add(new Statement(args[i], args[i + 1], args[i + 2]));
        }
        new SqlRunner().run(statements);
    }

    private void run(List<Statement> statements) {
        StatementSet inserts = tables.createStatementSet();
        List<Statement> jobs = new ArrayList<>();
        for (Statement statement : statements) {
            try {
                if (statement.role.equals("Define")) {
                    tables.executeSql(withSecrets(statement));
                    continue;
                }
                if (statement.role.equals("Insert")) {
                    inserts.addInsertSql(withSecrets(statement));
                }
                jobs.add(statement);
            } catch (RuntimeException cause) {
                throw new SqlError(statement, cause);
            }
        }
        try {
            if (jobs.get(0).role.equals("Job")) {
                tables.executeSql(withSecrets(jobs.get(0)));
            } else {
                inserts.execute();
            }
        } catch (RuntimeException failure) {
            jobs.forEach(this::blame);
            // Flink refused the job itself, and the controller must see why.
            throw failure;
        }
    }

    /** Connectors are looked up only when the whole job is planned, which names no statement. */
    private void blame(Statement statement) {
        if (statement.text.matches("(?is)(COMPILE|EXECUTE|REPLACE)\\b.*")) {
            return;
        }
        try {
            tables.explainSql(withSecrets(statement));
        } catch (RuntimeException cause) {
            if (statement.role.equals("Insert") || describe(cause).contains("line ")) {
                throw new SqlError(statement, cause);
            }
        }
    }

    /** A placeholder stands only within a string literal, where a doubled quote keeps it data. */
    private String withSecrets(Statement statement) {
        StringBuffer text = new StringBuffer();
        Matcher match = SECRET.matcher(statement.text);
        while (match.find()) {
            String value =
                    tables.getConfig()
                            .getOptional(ConfigOptions.key(match.group(1)).stringType().noDefaultValue())
                            .map(secret -> secret.replace("'", "''"))
                            .orElse(match.group());
            match.appendReplacement(text, Matcher.quoteReplacement(value));
        }
        return match.appendTail(text).toString();
    }

    /** The first paragraph of the innermost message, and the position that an outer one may hold. */
    private static String describe(Throwable error) {
        String position = "";
        String message = error.toString();
        for (Throwable cause = error; cause != null; cause = cause.getCause()) {
            if (cause.getMessage() != null) {
                message = cause.getMessage();
                Matcher at = Pattern.compile("From line (\\d+, column \\d+)").matcher(message);
                position = at.find() ? " at its line " + at.group(1) : position;
            }
        }
        return message.split("\\R\\R|\\RWas expecting", 2)[0] + position;
    }

    private static final class Statement {
        final String role;
        final String line;
        final String text;

        Statement(String role, String line, String text) {
            this.role = role;
            this.line = line;
            this.text = text;
        }

        /** Its beginning, without the values of options, which may be credentials. */
        String quote() {
            String shown = LITERAL_VALUE.matcher(text).replaceAll("= '...'").replaceAll("\\s+", " ");
            return shown.length() > LONGEST_QUOTE ? shown.substring(0, LONGEST_QUOTE) + "..." : shown;
        }
    }

    /** It has no cause, so that it is itself the root cause that the job's status shows. */
    private static final class SqlError extends RuntimeException {
        private static final long serialVersionUID = 1L;

        SqlError(Statement statement, Throwable cause) {
            super("The statement on line " + statement.line + " (" + statement.quote() + ") fails: " + describe(cause));
        }

        @Override
        public String toString() {
            return "SQL: " + getMessage();
        }
    }
}
